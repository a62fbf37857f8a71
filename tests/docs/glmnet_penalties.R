# Prints GLMNET of test_penalties.py, with glmnet 5.0.
library(glmnet)
glmnet.control(epsnr = 1e-14, mxitnr = 1000)
X <- sin(outer(1:30, 1:3) + outer((1:30)^2, c(0, 0.1, 0.7)))
y <- round(4 + 3 * X[, 1] + X[, 2] + cos(1:30))
show <- function(name, target, family, a) {
  fit <- glmnet(X, target, family, alpha = a, lambda = 0.1, standardize = FALSE,
                control = list(thresh = 1e-22))
  cat(sprintf('    "glmnet %s": [%s],\n', name, toString(sprintf("%.8f", as.vector(coef(fit))))))
}
show("ridge", y, "gaussian", 0)
show("lasso", y, "gaussian", 1)
show("elastic net", y, "gaussian", 0.3)
show("logistic", y > 4, "binomial", 0.3)
show("Poisson", y, "poisson", 0.3)
