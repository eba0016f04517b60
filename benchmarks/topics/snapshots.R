# The tables of snapshots.py, joined by tmerge.
make_tables <- function() {
  ids <- seq_len(length(time) %/% 10)
  subjects <<- data.frame(id = ids, seen = time[ids], status = event[ids])
  owner <- rep(ids, each = 10)
  readings <<- cbind(numbers[seq_along(owner), ], id = owner, date = time[owner] * (0:9) / 10)
}
join_tables <- function() {
  lives <- tmerge(subjects, subjects, id = id, left = event(seen, status))
  columns <- sapply(colnames(X), \(name) call("tdc", quote(date), as.name(name)), simplify = FALSE)
  do.call(tmerge, c(list(quote(lives), quote(readings), id = quote(id)), columns))
}
if (package == "survival") list("join snapshots" = job(join_tables(), \(r) r$tstop, make_tables()))
