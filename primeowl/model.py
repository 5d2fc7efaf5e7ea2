"""Frozen records that the layers share."""
