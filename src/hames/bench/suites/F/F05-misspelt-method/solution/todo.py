def add(tasks, task):
    tasks.append(task)
    return tasks


def count(tasks):
    return len(tasks)
