# Simulates visits.csv and moves.csv, and writes what R's msm makes of them to msm.csv.
# The model first_states is from msm 1.8.2, and the others from 1.7.
# Run `Rscript msm.R` in this folder. Matrices are written column by column.
library(msm)
set.seed(1)
Q <- rbind(c(0, .3, 0, .05), c(.2, 0, .3, 0), c(0, .15, 0, .35), 0)
E <- rbind(c(0, .06, 0, 0), c(.12, 0, .08, 0), c(0, .1, 0, 0), 0)
diag(Q) <- -rowSums(Q)
diag(E) <- 1 - rowSums(E)

visits <- moves <- NULL
for (subject in 1:200) {
  arm <- subject %% 2
  age <- round(rnorm(1), 2)
  own <- Q * 0.6^(arm * (row(Q) == 1)) * exp(0.3 * age * (row(Q) == 3))
  time <- cumsum(c(0, round(rgamma(7, 3, 3), 2) + 0.01))
  path <- sim.msm(own, max(time))
  path$times <- round(path$times, 5)
  moves <- rbind(moves, data.frame(subject, time = path$times, state = path$states, arm))
  death <- path$times[path$states == 4]
  if (length(death)) time <- c(time[time < death[1]], death[1])
  state <- path$states[findInterval(time, path$times)]
  recorded <- c(1, sapply(state[-1], function(s) sample(4, 1, prob = E[s, ])))
  hide <- function(x) ifelse(time > 0 & x %in% 2:3 & runif(length(x)) < 0.2, 98,
                             ifelse(time == max(time) & x < 4, 99, x))
  visits <- rbind(visits, data.frame(
    subject, time, state, recorded, coded = hide(state), both = hide(recorded), arm, age))
}
write.csv(visits, "visits.csv", row.names = FALSE, quote = FALSE)
write.csv(moves, "moves.csv", row.names = FALSE, quote = FALSE)
visits <- read.csv("visits.csv")
moves <- read.csv("moves.csv")

summarise <- function(column, data, ...) {
  data$y <- data[[column]]
  fit <- eval(substitute(msm(y ~ time, subject, data, Q, center = FALSE, ...,
    control = list(reltol = 1e-15, maxit = 5000, fnscale = 1000))))
  q <- qmatrix.msm(fit, covariates = 0)
  by_move <- function(x) t(x)[t(Q) > 0]
  out <- list(minus2loglik = fit$minus2loglik, parameters = fit$paramdata$nopt,
              rates = sapply(unclass(q)[c("estimates", "SE", "L", "U")], by_move))
  if (fit$qcmodel$npars) {
    ratios <- do.call(rbind, hazard.msm(fit))
    out$ratios <- ratios[ratios[, "L"] < ratios[, "U"], , drop = FALSE]
  }
  if (fit$emodel$misc) {
    errors <- function(x) t(x)[t(E) > 0 & !diag(4)]
    out$errors <- errors(ematrix.msm(fit, ci = "none"))
  }
  if (isTRUE(fit$hmodel$est.initprobs)) out$first_states <- unname(fit$hmodel$initprobs[1:3, 1])
  if (column == "recorded") {
    survivors <- !data$subject %in% data$subject[data$state == 4]  # msm decodes deaths as visits
    out$chances <- head(viterbi.msm(fit)$pstate[survivors, ], 30)
  }
  if (!fit$qcmodel$npars) {
    out$P5 <- unclass(pmatrix.msm(fit, 5))
    out$time_from_1_within_5 <- unname(totlos.msm(fit, tot = 5))
    out$time_to_death <- efpt.msm(fit, tostate = 4)[1:3]
    out$next_states <- by_move(pnext.msm(fit, ci = "none")$estimates)
  }
  out
}
codes <- list(2:3, 1:3)
first <- visits$time == 0
# From each subject's third visit on, where states are mixed and a first record may be wrong.
later <- visits[ave(visits$time, visits$subject, FUN = seq_along) > 2, ]
later <- transform(later[ave(later$time, later$subject, FUN = length) > 1, ], late = recorded)
results <- list(
  snapshots = summarise("state", visits),
  death = summarise("state", visits, deathexact = 4),
  equal = summarise("state", visits, deathexact = 4, qconstraint = c(1, 2, 3, 1, 3, 4)),
  covariates = summarise("state", visits, deathexact = 4,
                         covariates = list("1-2" = ~arm, "1-4" = ~arm, "3-4" = ~age)),
  change = summarise("state", visits, deathexact = 4, pci = 4.005),
  exact_times = summarise("state", moves, exacttimes = TRUE),
  exact_times_by_arm = summarise("state", moves, exacttimes = TRUE, covariates = ~arm),
  censored = summarise("coded", visits, deathexact = 4, censor = 98:99, censor.states = codes),
  misclassified = summarise("recorded", visits, deathexact = 4, ematrix = E, obstrue = first),
  both = summarise("both", visits, deathexact = 4, ematrix = E, obstrue = first,
                   censor = 98:99, censor.states = codes, qconstraint = c(1, 2, 3, 4, 3, 5)),
  first_states = summarise("late", later, deathexact = 4, ematrix = E,
                           est.initprobs = TRUE, initprobs = c(.6, .3, .1, 0), method = "BFGS")
)
rows <- lapply(names(results), function(model) {
  values <- sapply(results[[model]], function(x) paste(signif(x, 11), collapse = " "))
  data.frame(model, quantity = names(values), values)
})
write.csv(do.call(rbind, rows), "msm.csv", row.names = FALSE, quote = FALSE)
