"""From weights files to a folder of models that inference loads."""
