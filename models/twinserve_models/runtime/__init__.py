"""What both families run on: the Decoder protocol, devices, graph capture and checkpoints."""
