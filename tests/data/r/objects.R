# Made-up objects of the kinds that R users save. Run in this folder.
vector <- c("dry", "wet", "wet", "dry", "wet")
factor <- factor(vector)
days <- data.frame(date = as.Date("2024-02-27") + 0:4, sky = factor)
class(days) <- c("tbl_df", "tbl", "data.frame")
labelled <- data.frame(day = 1:5)
labelled$sky <- structure(c(1, 2, 2, 1, 2), labels = c(dry = 1, wet = 2),
                          class = c("haven_labelled", "vctrs_vctr", "double"))
counts <- table(from = vector[-5], to = vector[-1])
paths <- list(vector, c("dry", "wet"))
save(vector, factor, days, labelled, counts, paths, file = "objects.rda", compress = "bzip2")
saveRDS(1:1000, "range.rds")
