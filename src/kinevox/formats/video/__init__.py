"""Videos and images. A new format is a module here and a line in `FORMATS`.

PyAV and OpenCV are slow to import, so only the functions that decode import them.
"""

from kinevox.formats.video import images, videos

# Where a camera has several, the earlier format wins.
FORMATS = (
    videos.FORMAT,
    videos.GOPRO_FOLDER,
    images.FORMAT,
)
# A camera is a single photo only where nothing else is found.
PHOTO = images.PHOTO
# What can be a recording by itself.
LONE_FORMATS = (videos.LONE, PHOTO)
