# No default-resources here: they would replace those of a user's own profile.
scheduler: greedy
rerun-incomplete: true
# Digests in file names say what is out of date, so a rule's text need not be a trigger.
rerun-triggers: [mtime, input]
show-failed-logs: true
