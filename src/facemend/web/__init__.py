"""The local web page and its HTTP calls: a thin caller of the jobs that the command line runs."""
