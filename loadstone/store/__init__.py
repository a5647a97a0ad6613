"""The cache: Arrow files, the manifests that list them, and the records beside them."""
