"""FasterVoxelPose+ as its paper trains and tests it: in one room, from images."""
