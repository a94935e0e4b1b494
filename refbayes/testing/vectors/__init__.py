"""Language-neutral test vectors: hex-float inputs, right answers, and the bugs that they catch."""

from refbayes.testing.vectors.files import read_vectors, schema, vectors_text, write_vectors
from refbayes.testing.vectors.vector import Vector, make_vectors

__all__ = ["Vector", "make_vectors", "read_vectors", "schema", "vectors_text", "write_vectors"]
