def add(tasks, task):
    return [task]


def count(tasks):
    return len(tasks)
