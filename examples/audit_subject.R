# R's distribution functions as a subject for an audit. It needs only base R.
#
#   refbayes audit --command "Rscript examples/audit_subject.R"
#
# Each line of input is a JSON request, and gets one flushed line of JSON in reply.

# R's name for each family, and its arguments in terms of the request's parameters.
families <- list(
  Beta = function(a, b) list("beta", a, b),
  Gamma = function(shape, scale) list("gamma", shape, scale = scale),
  Normal = function(mean, sd) list("norm", mean, sd),
  StudentT = function(df, loc, scale) if (loc == 0 && scale == 1) list("t", df),
  Uniform = function(lower, upper) list("unif", lower, upper),
  Binomial = function(n, p) list("binom", n, p),
  NegativeBinomial = function(r, p) list("nbinom", r, p),
  Poisson = function(rate) list("pois", rate),
  Hypergeometric = function(population, successes, draws) {
    list("hyper", successes, population - successes, draws)
  }
)

methods <- list(
  pdf = list("d"), logpdf = list("d", log = TRUE),
  pmf = list("d"), logpmf = list("d", log = TRUE),
  cdf = list("p"), logcdf = list("p", log.p = TRUE),
  sf = list("p", lower.tail = FALSE), logsf = list("p", lower.tail = FALSE, log.p = TRUE),
  ppf = list("q"), isf = list("q", lower.tail = FALSE)
)

# Every "name": "text" in a request: the family, the method, and the inputs as hex floats.
# Those are read in place of the decimals, which R does not always round correctly.
strings <- function(line) {
  pairs <- strsplit(regmatches(line, gregexpr('"\\w+": ?"[^"]*"', line))[[1]], '"')
  setNames(lapply(pairs, `[`, 4), vapply(pairs, `[`, "", 2))
}

answer <- function(request) {
  if (is.null(request[["family"]])) {
    return(sprintf('{"name": "R %s"}', getRversion()))
  }
  family <- families[[request[["family"]]]]
  method <- methods[[request[["method"]]]]
  call <- if (!is.null(family)) do.call(family, lapply(request[names(formals(family))], as.numeric))
  if (is.null(call) || is.null(method)) {
    return('{"unsupported": true}')
  }
  arguments <- c(as.numeric(request[["x"]]), call[-1], method[-1])
  sprintf('{"value": "%a"}', suppressWarnings(do.call(paste0(method[[1]], call[[1]]), arguments)))
}

input <- file("stdin", "r")
while (length(line <- readLines(input, 1))) {
  writeLines(tryCatch(answer(strings(line)), error = function(problem) {
    sprintf('{"error": "%s"}', gsub('["\\\\[:cntrl:]]', " ", conditionMessage(problem)))
  }))
  flush(stdout())
}
