# glmnet, made to solve the whole path. This is worker.py's protocol, in R.
suppressMessages(library(glmnet))
options(error = function() quit(status = 1))
setwd(commandArgs(trailingOnly = TRUE))
request <- jsonlite::fromJSON("request.json")
problem <- jsonlite::fromJSON("problem.json")

read <- function(name) {
  array <- problem$arrays[[name]]
  if (is.null(array)) return(NULL)
  values <- readBin(name, if (array$dtype == "int32") "integer" else "double", prod(array$shape))
  if (length(array$shape) == 2) dim(values) <- array$shape
  values
}

say <- function(word) {
  writeLines(word)
  flush(stdout())
}

resident_bytes <- function(field) {
  1024 * as.numeric(gsub("\\D", "", grep(field, readLines("/proc/self/status"), value = TRUE)))
}

x <- read("X")
if (is.null(x)) {
  x <- sparseMatrix(read("indices"), p = read("indptr"), x = read("data"),
                    dims = problem$shape, index1 = FALSE)
}
y <- read("y")
alphas <- read("alphas")
offset <- read("offset")
folds <- read("folds") + 1
model <- problem$settings$model
family <- switch(model, lasso = "gaussian", multitask = "mgaussian", model)

# glmnet divides the ridge part of a Gaussian penalty by the standard deviation of y.
l1 <- problem$settings$l1_ratio
l2 <- (1 - l1) * sqrt(mean((y - mean(y))^2))
lambda <- alphas * (l1 + l2)

# Each family has a default method and one other.
other <- isTRUE(request$options$other_method)
gaussian_method <- if (xor(ncol(x) < 500, other)) "covariance" else "naive"
logistic_method <- if (other) "modified.Newton" else "Newton"
if (other && family %in% c("poisson", "mgaussian")) stop("this family has only one method")

glmnet.control(fdev = 0, devmax = 1)
fit_with <- function(method, lambda, ...) {
  method(x, y, family = family, offset = offset, lambda = lambda, alpha = l1 / (l1 + l2),
         standardize = FALSE, type.gaussian = gaussian_method, type.logistic = logistic_method, ...)
}
run <- switch(request$job,
  path = function() fit_with(glmnet, lambda),
  cv = function() fit_with(cv.glmnet, lambda, foldid = folds)
)

invisible(fit_with(glmnet, head(lambda, request$warm_up)))
invisible(gc())
cat("5", file = "/proc/self/clear_refs")
before <- resident_bytes("VmRSS")
say("ready")
times <- c()
while (length(times) < request$min_runs || sum(times) < request$min_seconds) {
  start <- Sys.time()
  fit <- run()
  times <- c(times, as.numeric(Sys.time() - start, units = "secs"))
  if (length(times) == 1) {
    memory <- max(resident_bytes("VmHWM") - before, 0)
    say("timed")
    if (times[1] < request$slow_seconds) request$min_runs <- max(request$min_runs, 2)
  }
}

kept <- seq_along(alphas)
if (request$job == "cv") {
  kept <- fit$index["min", ]
  fit <- fit$glmnet.fit
}
if (length(fit$lambda) < max(kept)) stop("the path ended early")
betas <- if (is.list(fit$beta)) do.call(rbind, fit$beta) else fit$beta
writeBin(alphas[kept], "answer.alphas")
writeBin(as.vector(betas[, kept]), "answer.coefs")
writeBin(as.vector(matrix(fit$a0, ncol = length(fit$lambda))[, kept]), "answer.intercepts")
jsonlite::write_json(list(seconds = min(times), memory = memory), "timing.json",
                     auto_unbox = TRUE, digits = NA)
