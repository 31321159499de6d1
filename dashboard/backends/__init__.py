"""What a cluster plugs into Django and Channels."""
