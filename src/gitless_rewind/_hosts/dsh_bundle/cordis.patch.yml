- insert:
    - id: rewind
      name: gitless-rewind
