import codecs
import re


class LineReader:
    """Turns a stream of UTF-8 into lines, each handed over as soon as its end is seen.

    A line ends with LF, CRLF or a lone CR. Bytes that aren't valid UTF-8 become U+FFFD.
    """

    def __init__(self):
        self.pending = ""
        self.decoder = codecs.getincrementaldecoder("utf-8")("replace")

    def feed(self, chunk):
        text = self.pending + self.decoder.decode(chunk)
        *lines, self.pending = re.split(r"\r\n|\r|\n", text)
        return lines

    def close(self):
        """The last line, if the stream stopped in the middle of one."""
        rest, self.pending = self.pending + self.decoder.decode(b"", final=True), ""
        return [rest] if rest else []
