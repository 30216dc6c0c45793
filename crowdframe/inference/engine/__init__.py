"""What runs a method: blocks, the loop, memory limits and decoding."""
