"""Still images of any format and depth, as upright 8-bit pixels."""
