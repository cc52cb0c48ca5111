# No log file, and none of the libraries' chatter.
version: 1
handlers:
  console:
    class: logging.StreamHandler
root:
  level: WARNING
  handlers: [console]
disable_existing_loggers: false
