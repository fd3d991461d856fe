"""Reading and writing photos, masks, video and tables."""
