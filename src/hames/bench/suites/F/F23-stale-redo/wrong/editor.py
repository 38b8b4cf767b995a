class Editor:
    def __init__(self):
        self.text = ""
        self.past = []
        self.future = []

    def type(self, text):
        self.past.append(self.text)
        self.future.clear()
        self.text += text

    def backspace(self):
        """In an empty document this is no change at all."""
        if self.text:
            self.past.append(self.text)
            self.text = self.text[:-1]

    def undo(self):
        if self.past:
            self.future.append(self.text)
            self.text = self.past.pop()

    def redo(self):
        if self.future:
            self.past.append(self.text)
            self.text = self.future.pop()
