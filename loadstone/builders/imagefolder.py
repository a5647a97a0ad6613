"""A folder of images."""

from loadstone.builders.folders import FolderBuilder
from loadstone.features import Image


class ImageFolderBuilder(FolderBuilder):
    """Reads image files into the column `image`."""

    column = "image"
    feature = Image()
