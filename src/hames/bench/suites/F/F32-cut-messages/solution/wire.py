import codecs
import re


class LineReader:
    """Turns a stream of UTF-8 into lines, each handed over as soon as its end is seen.

    A line ends with LF, CRLF or a lone CR. Bytes that aren't valid UTF-8 become U+FFFD.
    """

    def __init__(self):
        self.pending = ""
        self.decoder = codecs.getincrementaldecoder("utf-8")("replace")
        self.after_cr = False

    def feed(self, chunk):
        new = self.decoder.decode(chunk)
        if not new:
            return []
        text = self.pending + (new.removeprefix("\n") if self.after_cr else new)
        self.after_cr = new.endswith("\r")
        *lines, self.pending = re.split(r"\r\n|\r|\n", text)
        return lines

    def close(self):
        """The last line, if the stream stopped in the middle of one."""
        rest, self.pending = self.pending + self.decoder.decode(b"", final=True), ""
        return [rest] if rest else []
