"""Readers and writers of the file formats that several layers share. Pure: bytes in, bytes out."""
