def offered(request):
    return [tool["function"]["name"] for tool in request.body.get("tools", [])]


def system(request):
    return request.messages[0]["content"]
