import unittest

from editor import Editor


class Hidden(unittest.TestCase):
    def test_sessions(self):
        keys = {"<": Editor.undo, ">": Editor.redo, "-": Editor.backspace}
        sessions = {"a<b>": "b", "abc<->": "a", "abc<<<>>>": "abc", "a<->": "a", "abc<<d>>": "ad", "ab<c<<>>>": "ac"}
        for session, text in sessions.items():
            editor = Editor()
            for key in session:
                if key in keys:
                    keys[key](editor)
                else:
                    editor.type(key)
            self.assertEqual(editor.text, text, session)
