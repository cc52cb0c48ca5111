"""A photo's bytes without the tags that say where, when and by whom it was taken."""

_KEPT_JPEG = (b"JFIF", b"ICC_", b"Adob")  # they say how to decode the colours
_KEPT_PNG = (b"tRNS", b"gAMA", b"cHRM", b"sRGB", b"iCCP")
_PNG = b"\x89PNG\r\n\x1a\n"


def without_metadata(data: bytes) -> bytes:
    """The pixels stay exactly as they were. Formats other than JPEG and PNG come back whole."""
    if data.startswith(_PNG):
        return _bare_png(data)
    return _bare_jpeg(data) if data.startswith(b"\xff\xd8") else data


def _bare_jpeg(data: bytes) -> bytes:
    kept, start = [data[:2]], 2
    while (start := data.find(b"\xff", start)) >= 0 and data[start + 1 : start + 2] != b"\xda":
        marker, end = data[start + 1 : start + 2], start + 1
        if marker not in (b"\xff", b"\0"):  # those are padding
            end = start + 2 + int.from_bytes(data[start + 2 : start + 4])
            if marker < b"\xe0" or data.startswith(_KEPT_JPEG, start + 4):
                kept.append(data[start:end])
        start = end
    # Phones put previews and clips, with tags of their own, after the picture's end.
    return b"".join([*kept, *data[start:].partition(b"\xff\xd9")[:2]])


def _bare_png(data: bytes) -> bytes:
    kept, start = [_PNG], len(_PNG)
    while start < len(data):
        kind, end = (
            data[start + 4 : start + 8],
            start + 12 + int.from_bytes(data[start : start + 4]),
        )
        if not kind[:1].islower() or kind in _KEPT_PNG:
            kept.append(data[start:end])
        start = end
    return b"".join(kept)
