"""Pure decoders, which turn requests and socket messages into calls. They may know a framework; the policy does not."""
