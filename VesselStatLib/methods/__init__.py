"""The methods, each a short recipe of stages."""
