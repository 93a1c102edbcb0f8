"""What a failing card does to a file."""


def flipped(content, index, mask=0xFF):
    return content[:index] + bytes([content[index] ^ mask]) + content[index + 1 :]


def damaged_versions(content):
    """Each byte inverted, each with its lowest bit flipped, and every shorter length."""
    for index in range(len(content)):
        yield from (flipped(content, index), flipped(content, index, 1), content[:index])
