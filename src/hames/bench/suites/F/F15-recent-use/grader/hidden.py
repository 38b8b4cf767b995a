import unittest

from cache import Cache


class Hidden(unittest.TestCase):
    def test_reading_is_a_use(self):
        cache = Cache(2)
        cache.put("a", 0)
        cache.put("b", 2)
        cache.get("a")
        cache.put("c", 3)
        self.assertEqual([cache.get(key) for key in "abc"], [0, None, 3])

    def test_writing_is_a_use(self):
        cache = Cache(2)
        for key, value in [("a", 1), ("b", 2), ("a", 9), ("c", 3)]:
            cache.put(key, value)
        self.assertEqual([cache.get(key) for key in "abc"], [9, None, 3])

    def test_a_miss_stores_nothing(self):
        cache = Cache(2)
        cache.put("a", 1)
        self.assertEqual(cache.get("x", 5), 5)
        cache.put("b", 2)
        self.assertEqual([cache.get(key) for key in "abx"], [1, 2, None])
