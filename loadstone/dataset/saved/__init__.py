"""Datasets as folders of Arrow files, in the layout of `datasets`."""
