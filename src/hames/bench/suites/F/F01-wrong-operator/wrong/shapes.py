def area(width, height):
    return width + height + 5


def perimeter(width, height):
    return 2 * (width + height)
