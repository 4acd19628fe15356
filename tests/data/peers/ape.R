# Simulates aligned.fasta, and writes the distances of R's ape (5.7) to ape.csv.
# Run `Rscript ape.R` in this folder.
library(ape)
set.seed(1)
bases <- c("A", "G", "C", "T")
root <- sample(4, 600, TRUE, c(.3, .15, .25, .3))
mutate <- function(share) {
  change <- sample(0:3, length(root), TRUE, c(1 - share, share * c(.7, .15, .15)))
  letters <- bases[bitwXor(root - 1L, change) + 1]
  replace(letters, sample(length(root), 12), c("-", "N"))
}
records <- lapply(c(root = 0, near = .02, middle = .15, far = .45), mutate)
writeLines(paste0(">", names(records), " simulated\n", sapply(records, paste, collapse = "")),
           "aligned.fasta")
dna <- read.dna("aligned.fasta", "fasta")
pairs <- t(combn(names(records), 2))
distances <- function(model) {
  d <- dist.dna(dna, model, variance = TRUE, pairwise.deletion = TRUE)
  data.frame(model, first = pairs[, 1], second = pairs[, 2], distance = c(d),
             se = sqrt(attr(d, "variance")))
}
write.csv(rbind(distances("JC69"), distances("K80")), "ape.csv", row.names = FALSE, quote = FALSE)
