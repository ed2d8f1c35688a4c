"""What a pixel's neighbours add to its features and to its posteriors."""

from posteriori.spatial.block import Block
from posteriori.spatial.context import Context
