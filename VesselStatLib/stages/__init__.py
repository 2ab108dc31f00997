"""The stages that the methods are made of: arrays in, arrays out."""
