# Writes glmnet_refined.json. Run from this folder, with glmnet 5.0: Rscript glmnet_refined.R
library(glmnet)
glmnet.control(fdev = 0, devmax = 1, thresh = 1e-22, maxit = 1e7)
set.seed(1)
n <- 40
X <- round(matrix(rnorm(n * 6), n) %*% diag(1:6) + rnorm(n), 2)
Y <- round(X[, 1:3] %*% matrix(rnorm(9), 3) + 2 * rnorm(3 * n), 2)
weights <- sample(1:3, n, replace = TRUE)
lambda <- c(2, 0.5, 0.05)

multi <- glmnet(X, Y, "mgaussian", weights = weights, lambda = lambda)
relaxed <- glmnet(X, Y[, 1], weights = weights, lambda = lambda, relax = TRUE)
values <- list(
  X = t(X), Y = t(Y), weights = weights, lambda = lambda,
  multi = sapply(coef(multi), as.matrix),
  relaxed = as.matrix(coef(relaxed, gamma = 0.25))
)
lists <- sapply(values, function(x) paste(sprintf("%.12g", x), collapse = ","))
writeLines(
  paste0("{", paste(sprintf('"%s":[%s]', names(values), lists), collapse = ",\n"), "}"),
  "glmnet_refined.json"
)
