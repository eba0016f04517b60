# The jobs of one R package, and the same protocol as benchmarks/worker.py.
package <- commandArgs(TRUE)
reply <- function(...) { cat("@", paste(c(...), collapse = "\t"), "\n", sep = ""); flush(stdout()) }
if (!requireNamespace(package, quietly = TRUE)) { reply("missing"); quit() }
suppressMessages({ library(survival); library(package, character.only = TRUE) })
options(rf.cores = 1, mc.cores = 1, warn = -1)

frame <- text <- new <- NULL  # so that <<- does not find R's own functions of these names
load_data <- function(folder) {
  for (name in list.files(folder)) {
    path <- file.path(folder, name)
    assign(name, readBin(path, "double", file.size(path) / 8), globalenv())
  }
  numbers_of <- function(values) setNames(as.data.frame(values), colnames(X))
  table_of <- function(values, codes) {
    text <- matrix(sprintf("level%04d", 0:max(codes))[codes + 1], ncol = 2)
    data.frame(values[, 1:min(6, ncol(X))], a = text[, 1], b = text[, 2])
  }
  X <<- matrix(X, length(time)); colnames(X) <<- paste0("x", seq_len(ncol(X)))
  y <<- Surv(time, event); numbers <<- numbers_of(X); frame <<- cbind(numbers, time, event)
  text <<- cbind(table_of(numbers, codes), time, event)
  if (trees > 0) {
    new <<- numbers_of(matrix(X_new, ncol = ncol(X))); new_text <<- table_of(new, codes_new)
  }
}

job <- function(run, answer = identity, build = NULL)
  list(run = substitute(run), answer = answer, build = substitute(build))
step <- function(at, values) values[findInterval(times, at)]
centred <- function(risk) risk - mean(risk)
first_column_sorted <- function(rows) sort(rows[, 1])
slopes <- function(fit) coef(fit)[-1]
all_columns <- Surv(time, event) ~ .
cox <- function(x = X, target = y, strata = NULL, weights = NULL, resid = FALSE, fitter = coxph.fit, ...)
  fitter(x, target, strata, NULL, NULL, coxph.control(...), weights, "efron", NULL, resid = resid)
curves <- function() survfit(model, numbers, se.fit = FALSE)
at_times <- function(what) t(curves()[[what]][findInterval(times, sort(unique(time))), ])
by_row <- function(values) t(values)  # answers are sent in NumPy's order
weibull <- function(f) {
  location <- predict(model, numbers, type = "lp")
  sapply(times, f, shape = 1 / model$scale, scale = exp(location))
}
pairs <- function(target = y, x = risk, ...) concordancefit(target, x, reverse = TRUE, timefix = FALSE, ...)
factors <- function(table) { table[c("a", "b")] <- lapply(table[c("a", "b")], factor); table }
with_gaps <- function() {
  for (j in 1:3) frame[codes[seq_along(time)] + j - 1 == 2, j] <- NA
  frame
}
src <- function(data = frame, perf.type = "none", ...)
  rfsrc(all_columns, data, ntree = trees, mtry = 4, nodesize = 15, perf.type = perf.type, seed = -1, ...)
src_risk <- function(fit) predict(fit, new)$predicted
grow <- function(data = frame, oob.error = FALSE, ...)
  ranger(all_columns, data, num.trees = trees, mtry = 4, min.bucket = 15, num.threads = 1,
         replace = FALSE, sample.fraction = 0.632,  # for trees of our size: see topics/forests.py
         oob.error = oob.error, seed = 1, verbose = FALSE, ...)
ranger_risk <- function(fit, data = new) rowSums(predict(fit, data, num.threads = 1)$chf)

jobs <- switch(package,
  survival = list(
    "make target" = job(Surv(time, event), \(y) y[, 1]),
    "split at times" = job(survSplit(all_columns, frame, cut = times[seq(1, length(times), 7)]), \(r) r$time),
    "kaplan-meier fit" = job(survfit(y ~ 1, conf.type = "none"), \(f) step(f$time, f$surv)),
    "kaplan-meier fit in full" = job(survfit(y ~ 1)),
    "kaplan-meier fit with bands" = job(survfit(y ~ 1, conf.type = "log-log"), \(f) step(f$time, f$lower)),
    "kaplan-meier fit with entry" = job(survfit(Surv(entry, time, event) ~ 1, conf.type = "none"), \(f) step(f$time, f$surv)),
    "kaplan-meier fit by group" = job(survfit(y ~ group, conf.type = "none"), \(f) step(f[1]$time, f[1]$surv)),
    "kaplan-meier survival" = job(summary(model, times)$surv),
    "kaplan-meier median and mean" = job(summary(model, times[1])$table["rmean"]),
    "nelson-aalen fit" = job(survfit(y ~ 1, stype = 2, conf.type = "none"), \(f) step(f$time, f$cumhaz)),
    "log-rank test" = job(survdiff(y ~ group)$chisq),
    "log-rank test, stratified and weighted" = job(survdiff(y ~ group + strata(codes[-seq_along(time)]), rho = 1)$chisq),
    "cox fit" = job(cox(), coef),
    "cox fit in full" = job(coxph(all_columns, frame, x = TRUE)),
    "cox fit with strata" = job(cox(strata = group), coef),
    "cox fit with entry" = job(cox(target = Surv(entry, time, event), fitter = agreg.fit), coef),
    "cox fit with weights" = job(cox(weights = weight), coef),
    "cox fit with robust errors" = job(coxph(y ~ X, robust = TRUE), \(f) sqrt(diag(f$var))),
    "cox fit with ridge" = job(coxph(y ~ ridge(X, theta = 0.1 * nrow(X), scale = FALSE)), coef),
    "cox fit on text" = job(coxph(all_columns, text), coef),
    "cox fit and martingale residuals" = job(cox(resid = TRUE)$residuals),
    "cox fit and deviance residuals" = job(residuals(coxph(y ~ X), "deviance")),
    "cox score residuals" = job(residuals(model, "score"), first_column_sorted),
    "cox dfbeta residuals" = job(residuals(model, "dfbeta"), first_column_sorted),
    "cox schoenfeld residuals" = job(residuals(model, "schoenfeld"), first_column_sorted),
    "cox scaled_schoenfeld residuals" = job(residuals(model, "scaledsch"), first_column_sorted),
    "cox ph test" = job(cox.zph(model)$table[, "chisq"]),
    "cox column scores" = job(apply(X, 2, \(x) cox(cbind(x), iter.max = 0)$score)),
    "cox summary" = job(summary(model)$coefficients[, "z"]),
    "cox score" = job(pairs(x = predict(model, numbers), std.err = FALSE)$concordance),
    "cox risk" = job(predict(model, numbers), centred),
    "cox risk on text" = job(predict(model, text), centred),
    "cox survival" = job(at_times("surv"), by_row),
    "cox cumulative hazard" = job(at_times("cumhaz"), by_row),
    "cox median" = job(quantile(curves(), 0.5, conf.int = FALSE), \(t) replace(t, is.na(t), 0)),
    "cox mean" = job(summary(curves(), times[1])$table[, "rmean"]),
    "cox confidence band" = job(survfit(model, numbers[1:100, ], conf.type = "log-log"), \(f) step(f$time, f$lower[, 1])),
    "weibull fit" = job(survreg(all_columns, frame), slopes),
    "exponential fit" = job(survreg(y ~ X, dist = "exponential"), slopes),
    "lognormal fit" = job(survreg(y ~ X, dist = "lognormal"), slopes),
    "loglogistic fit" = job(survreg(y ~ X, dist = "loglogistic"), slopes),
    "normal fit" = job(survreg(y ~ X, dist = "gaussian"), slopes),
    "logistic fit" = job(survreg(y ~ X, dist = "logistic"), slopes),
    "weibull fit on text" = job(survreg(all_columns, text), slopes),
    "weibull risk" = job(predict(model, numbers, type = "lp")),
    "weibull survival" = job(weibull(\(...) pweibull(..., lower.tail = FALSE)), by_row),
    "weibull density" = job(weibull(dweibull), by_row),
    "weibull median" = job(predict(model, numbers, type = "quantile", p = 0.5)),
    "weibull median interval" = job(predict(model, numbers, type = "quantile", p = 0.5, se.fit = TRUE)$se.fit),
    "concordance" = job(pairs(std.err = FALSE)$concordance),
    # With entry times, std.err = FALSE crashes survival 3.8.
    "concordance with entry and weights" = job(pairs(Surv(entry, time, event), weights = weight)$concordance),
    "concordance with error" = job(sqrt(pairs()$var)),
    "concordance ipcw" = job(pairs(timewt = "n/G2", ymax = max(times), std.err = FALSE)$concordance)
  ),
  glmnet = list(
    "lasso fit" = job(glmnet(X, y, "cox", lambda = 0.02, standardize = FALSE), \(f) as.matrix(f$beta)),
    "lasso path" = job(glmnet(X, y, "cox", lambda = alphas, standardize = FALSE), \(f) as.matrix(f$beta)),
    "lasso cross-validation" = job(
      cv.glmnet(X, y, family = "cox", lambda = alphas, standardize = FALSE, foldid = (seq_along(time) - 1) %% 5 + 1),
      \(f) as.matrix(f$glmnet.fit$beta))
  ),
  randomForestSRC = list(
    "forest fit" = job(src(), src_risk),
    "forest fit, logrank_score" = job(src(splitrule = "logrankscore"), src_risk),
    "forest fit, logrank_random" = job(src(nsplit = 1), src_risk),
    "forest fit with oob score" = job(src(perf.type = NULL), src_risk),
    "forest fit with importance" = job(src(perf.type = NULL, importance = "permute"), src_risk),
    "forest fit on text" = job(src(factors(text)), \(f) predict(f, factors(new_text))$predicted),
    "forest fit and impute" = job(src(with_gaps(), na.action = "na.impute")$imputed.data, nrow),
    "forest risk" = job(predict(model, numbers)$predicted),
    "forest survival" = job(predict(model, numbers)$survival, nrow),
    "forest cumulative hazard" = job(predict(model, numbers)$chf, nrow),
    "forest leaves" = job(predict(model, numbers, membership = TRUE)$membership, nrow)
  ),
  ranger = list(
    "forest fit" = job(grow(), ranger_risk),
    "forest fit, logrank_random" = job(grow(splitrule = "extratrees"), ranger_risk),
    "forest fit with oob score" = job(grow(oob.error = TRUE), ranger_risk),
    "forest fit with importance" = job(grow(oob.error = TRUE, importance = "permutation"), ranger_risk),
    "forest fit on text" = job(grow(text, respect.unordered.factors = "order"), \(f) ranger_risk(f, new_text)),
    "forest risk" = job(ranger_risk(model, numbers)),
    "forest survival" = job(predict(model, numbers, num.threads = 1)$survival, nrow),
    "forest leaves" = job(predict(model, numbers, type = "terminalNodes", num.threads = 1)$predictions, nrow)
  )
)
for (script in Sys.glob("benchmarks/topics/*.R")) jobs <- c(jobs, source(script)$value)

loaded <- ""; fits <- list()
prepare <- function(name, needs, folder) {
  result <<- model <<- NULL
  if (folder != loaded) { fits <<- list(); load_data(folder); loaded <<- folder }
  if (needs != "") {
    if (paste(needs, "in full") %in% names(jobs)) needs <- paste(needs, "in full")
    if (is.null(fits[[needs]])) fits <<- setNames(list(eval(jobs[[needs]]$run, globalenv())), needs)
    model <<- fits[[needs]]
  }
  current <<- name
  eval(jobs[[name]]$build, globalenv())
  invisible(gc())
  "ready"
}
run <- function(budget) {
  best <- Inf; until <- as.numeric(Sys.time()) + as.numeric(budget)
  repeat {
    result <<- NULL; start <- as.numeric(Sys.time())
    result <<- eval(jobs[[current]]$run, globalenv())
    best <- min(best, as.numeric(Sys.time()) - start)
    if (as.numeric(Sys.time()) >= until) return(best)
  }
}
answer <- function(most) {
  if (current == "forest fit") fits <<- list("forest fit" = result)  # too slow to grow twice
  values <- as.numeric(jobs[[current]]$answer(result))
  values[is.na(values)] <- NaN
  sprintf("%.17g", values[seq(1, length(values), ceiling(length(values) / as.numeric(most)))])
}

first_line <- function(error) gsub("\\s+", " ", sub("\n.*", "", trimws(conditionMessage(error))))

reply(as.character(packageVersion(package)), names(jobs))
commands <- file("stdin", "r")
while (length(line <- readLines(commands, 1))) {
  words <- strsplit(line, "\t")[[1]]
  reply(tryCatch(do.call(words[1], as.list(words[-1])), error = \(e) c("failed", first_line(e))))
}
