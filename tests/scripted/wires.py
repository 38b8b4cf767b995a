"""The wires by name. Each is a module that offers:

PATH                    the end of the request path
whole(reply)            the reply as one object
events(reply)           the reply as a stream
error(status, message)  an error body
check(received)         raise InvalidRequestError if the provider would refuse this request
entries(received)       the conversation, in the units by which it grows
replayed(added)         the assistant turn at the start of some entries
"""

from tests.scripted import chat, messages, responses

WIRES = {"chat": chat, "responses": responses, "messages": messages}
