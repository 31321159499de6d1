"""Pure decoders, which turn bytes on the wire into calls. They may know a framework; the policy does not."""
