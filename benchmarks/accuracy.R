# The R side of accuracy_models.py: Rscript accuracy.R FOLDER N_TRAINING_ROWS SEED
suppressMessages(library(survival))
arguments <- commandArgs(trailingOnly = TRUE)
setwd(arguments[1])
options(rf.cores = 1, mc.cores = 1)

table <- read.csv("table.csv", stringsAsFactors = TRUE)
train <- seq_len(as.integer(arguments[2]))
model <- randomForestSRC::rfsrc(Surv(time, event) ~ ., table[train, ], ntree = 200,
                                seed = -as.integer(arguments[3]), perf.type = "none")
predicted <- predict(model, table[-train, setdiff(names(table), c("time", "event"))])
steps <- findInterval(scan("times.txt", quiet = TRUE), predicted$time.interest) + 1
write.table(cbind(predicted$predicted, cbind(1, predicted$survival)[, steps]), "predicted.txt",
            row.names = FALSE, col.names = FALSE)
