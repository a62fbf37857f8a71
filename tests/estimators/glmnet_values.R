# Writes glmnet_values.json. Run from this folder, with glmnet 5.0: Rscript glmnet_values.R
library(glmnet)
glmnet.control(fdev = 0, devmax = 1, epsnr = 1e-14, mxitnr = 1000)
set.seed(1)
n <- 60
X <- round(matrix(rnorm(n * 5), n) %*% diag(1:5) + rnorm(n), 2)
weights <- sample(1:3, n, replace = TRUE)
eta <- drop(X[, 1:3] %*% c(0.6, -0.3, 0.1))
lambda <- c(0.1, 0.03, 0.005)
targets <- list(
  binomial = rbinom(n, 1, plogis(eta)),
  poisson = rpois(n, exp(eta)),
  multinomial = findInterval(eta + rnorm(n), c(-0.5, 0.5))
)

json <- function(x) {
  items <- if (is.null(dim(x))) sprintf("%.12g", x) else apply(x, 1, json)
  paste0("[", paste(items, collapse = ","), "]")
}

entries <- sapply(names(targets), function(family) {
  fit <- glmnet(X, targets[[family]], family, weights = weights, alpha = 0.7, lambda = lambda,
                control = list(thresh = 1e-22, maxit = 1e7))
  several <- is.list(fit$beta)
  coefs <- if (several) aperm(simplify2array(lapply(fit$beta, as.matrix)), c(2, 3, 1)) else t(as.matrix(fit$beta))
  sprintf('"%s":{"y":%s,"coefs":%s,"intercepts":%s}', family, json(targets[[family]]),
          json(coefs), json(if (several) t(fit$a0) else fit$a0))
})
shared <- sprintf('"X":%s,"weights":%s,"lambda":%s', json(X), json(weights), json(lambda))
writeLines(paste0("{", paste(c(shared, entries), collapse = ",\n"), "}"), "glmnet_values.json")
