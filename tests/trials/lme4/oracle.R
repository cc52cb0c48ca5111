# Simulates trials, and stores them with lme4's answers. Run it in this folder: Rscript oracle.R
library(lme4)
set.seed(1)

blocks <- function(genotypes, reps, columns) {
  place <- seq_len(genotypes * reps) - 1
  data.frame(genotype = c(replicate(reps, sample(genotypes))), rep = place %/% genotypes,
             row = place %/% columns, column = place %% columns)
}
checks_only <- function() {
  d <- blocks(24, 4, 12)
  d$genotype <- ifelse(d$genotype <= 4, d$genotype, 100 + seq_len(nrow(d)))
  d
}
counted <- function(d, sds, lost = 0) {
  effect <- function(x, sd) rnorm(length(unique(x)), 0, sd)[factor(x)]
  d$heads <- pmax(round(450 + effect(d$genotype, sds[1]) + effect(d$rep, sds[2]) +
    effect(d$row, sds[3]) + effect(d$column, sds[4]) + rnorm(nrow(d), 0, sds[5])), 0)
  d[runif(nrow(d)) >= lost, ]
}
trials <- list(
  balanced = counted(blocks(20, 3, 10), c(50, 20, 15, 15, 30)),
  unbalanced = counted(blocks(30, 3, 9), c(40, 30, 25, 20, 30), 0.25),
  no_field = counted(blocks(24, 2, 8), c(50, 0, 0, 0, 35)),
  no_genotypes = counted(blocks(20, 3, 10), c(0, 20, 20, 0, 40), 0.1),
  strong_field = counted(blocks(24, 3, 12), c(30, 60, 80, 60, 8), 0.05),
  checks_only = counted(checks_only(), c(60, 15, 15, 15, 25)),
  zeros = counted(blocks(15, 3, 9), c(400, 20, 20, 20, 40)),
  only_replicates = counted(blocks(12, 4, 12), c(40, 30, 0, 0, 30), 0.15)
)
trials$only_replicates[c("row", "column")] <- ""
trials <- lapply(trials, cbind, block = "")

# Designs with blocks. `own` tells all the blocks apart, and `block` is how a layout numbers them.
in_blocks <- function(d, own, block, sds, sd_of_blocks, lost = 0) {
  d <- counted(cbind(d, own = own), sds, lost)
  d$heads <- round(d$heads + rnorm(max(own) + 1, 0, sd_of_blocks)[d$own + 1])
  cbind(d[names(d) != "own"], block = block(d$own))
}
unmapped <- function(d) transform(d, row = "", column = "")
lattice <- function(...) in_blocks(blocks(30, 3, 9), 0:89 %/% 5, ...)
checks_in_each <- function(blocks) {
  own <- rep(seq_len(blocks) - 1, each = 10)
  genotype <- c(replicate(blocks, sample(10)))
  data.frame(genotype = ifelse(genotype <= 3, genotype, 100 + seq_along(own)), rep = own %/% 3,
             row = 0, column = 0)
}
augmented <- function(block, sds) unmapped(in_blocks(checks_in_each(6), 0:59 %/% 10, block, sds, 40))
trials <- c(trials, list(
  alpha = unmapped(lattice(function(x) x %% 6, c(40, 20, 0, 0, 25), 40)),
  alpha_lost = unmapped(lattice(identity, c(40, 20, 0, 0, 25), 40, 0.2)),
  alpha_no_blocks = unmapped(lattice(function(x) x %% 6, c(40, 20, 0, 0, 25), 0)),
  alpha_mapped = lattice(function(x) x %% 6, c(40, 20, 20, 20, 25), 30, 0.1),
  augmented = augmented(function(x) x %% 3, c(60, 30, 0, 0, 20)),
  # Here `rep` only numbers each genotype's plots, and is no part of the field.
  augmented_numbered = transform(augmented(identity, c(60, 0, 0, 0, 20)),
                                 rep = ave(genotype, genotype, FUN = seq_along))
))

answers <- lapply(names(trials), function(name) {
  d <- transform(trials[[name]], genotype = factor(genotype))
  random <- paste(c("(1|rep)", if (d$block[1] != "") "(1|rep:block)",
                    if (d$row[1] != "") "(1|row) + (1|column)"), collapse = " + ")
  if (name == "augmented_numbered") random <- "(1|block)"
  fit <- function(own) suppressMessages(lmer(paste("heads ~", own, "+", random), d))
  fixed <- fit("0 + genotype")
  all <- fit("(1|genotype)")
  genetic <- VarCorr(all)$genotype[1]
  data.frame(trial = name, genotype = levels(d$genotype), mean = round(fixef(fixed), 3),
             error = round(sqrt(diag(as.matrix(vcov(fixed)))), 3),
             cv = round(sigma(fixed) / mean(d$heads), 5),
             heritability = round(genetic / (genetic + sigma(all)^2 * mean(1 / table(d$genotype))), 4))
})
plots <- do.call(rbind, Map(cbind, trial = names(trials), trials))
write.csv(plots, "plots.csv", row.names = FALSE, quote = FALSE)
write.csv(do.call(rbind, answers), "answers.csv", row.names = FALSE, quote = FALSE)
