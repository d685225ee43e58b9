"""Teaching from a few marks: they are saved, learned in the background, and proposed elsewhere."""
