# The R side of forest_accuracy.py.
#   Rscript forest_accuracy.R export FOLDER   writes the data sets that R holds, as CSV
#   Rscript forest_accuracy.R forest FOLDER   cross-validates randomForestSRC on the files there
suppressMessages(library(survival))
arguments <- commandArgs(trailingOnly = TRUE)
setwd(arguments[2])

export <- function(name, frame, time, event, drop) {
  features <- frame[setdiff(names(frame), drop)]
  table <- na.omit(cbind(features, time = time, event = as.integer(event)))
  write.csv(table, paste0(name, ".csv"), row.names = FALSE)
}

if (arguments[1] == "export") {
  outcome <- c("time", "status")
  export("veteran", veteran, veteran$time, veteran$status, outcome)
  export("pbc", pbc, pbc$time, pbc$status == 2, c(outcome, "id"))
  export("lung", lung, lung$time, lung$status == 2, c(outcome, "inst", "meal.cal"))
  deaths <- colon[colon$etype == 2, ]
  export("colon", deaths, deaths$time, deaths$status, c(outcome, "id", "study", "etype"))
  export("rotterdam", rotterdam, rotterdam$dtime, rotterdam$death,
         c("pid", "rtime", "recur", "dtime", "death"))
  export("mgus2", mgus2, mgus2$futime, mgus2$death, c("id", "ptime", "pstat", "futime", "death"))
} else {
  options(rf.cores = 1, mc.cores = 1)
  table <- read.csv("table.csv", stringsAsFactors = TRUE)
  times <- scan("times.txt", quiet = TRUE)
  folds <- as.matrix(read.table("folds.txt"))
  for (fold in seq_len(nrow(folds))) {
    test <- folds[fold, ] == 1
    model <- randomForestSRC::rfsrc(Surv(time, event) ~ ., table[!test, ], seed = -fold,
                                    perf.type = "none")
    predicted <- predict(model, table[test, setdiff(names(table), c("time", "event"))])
    curves <- cbind(1, predicted$survival)[, findInterval(times, predicted$time.interest) + 1]
    write.table(cbind(predicted$predicted, curves), sprintf("fold%d.txt", fold - 1),
                row.names = FALSE, col.names = FALSE)
  }
}
