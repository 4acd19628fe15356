"""The limits of size. Past one, a job is refused at once with a `LimitError` that names it."""

# Files
MB = 10**6
MAX_MOLECULE_BYTES = 1_000 * MB
"""For FASTA, FASTQ and GenBank, after unpacking."""
MAX_TEXT_BYTES = 200 * MB
"""For tables and text, after unpacking."""
MAX_RATIO = 50
ANY_RATIO_BYTES = 100 * MB
"""Past 100 MB, a packed file may grow at most 50-fold."""
MAX_WORKBOOK_BYTES = 400 * MB
MAX_ROWS = 12_000_000
MAX_CELLS = 30_000_000
MAX_RECORDS = 5_000_000
MAX_WORD_CHARACTERS = 60_000_000

# Sequences
MAX_STATES = 2_000
MAX_TRIPLE_STATES = 300
MAX_GROUPS = 200
MAX_DISTINCT_WORDS = 10_000_000
"""Distinct words of one width. Their tables take up to 250 bytes each."""

# Models and formulas
MAX_MODEL_PARAMETERS = 1100
MAX_DERIVATIVE_CELLS = 1_250_000
"""Parameters times states squared. The general model on 33 states is the largest that fits."""
MAX_TYPED_STATES = 100
MAX_TYPED_PARAMETERS = 100
MAX_TYPED_CHARACTERS = 20_000
"""Characters in all the distinct formulas together."""
MAX_TYPED_BOUND = 1e6
MAX_EMITTED_SYMBOLS = 12
MAX_WORD_SCORES = 1_000_000
"""Words times parameters, for a composite likelihood of a hidden model."""
MAX_FORMULA_CHARACTERS = 500
MAX_FORMULA_DEPTH = 60
"""Brackets within brackets, or operations upon operations."""

# Fits
MAX_PL_ORDER = 100
MAX_QL_ORDER = 100_000
MAX_LAG = 50
"""From the first site of a piece to its last."""
MAX_SITES = 500
"""In all the pieces of one method."""
MAX_LAG_CELLS = 50_000_000
"""Parameters times states squared times the width of the widest piece."""
MAX_WEIGHT = 1e12
MAX_WEIGHED_PARAMETERS = 1_000
"""Pieces times parameters, for the best weights."""
MAX_PROFILED_PARAMETERS = 60
"""Parameters, for profile intervals of them all."""
MAX_FORECAST_STEPS = 1000
MAX_PREDICTED_CELLS = 200_000_000
"""Steps times states, in the table of `predict`."""
MAX_SIMULATED_SYMBOLS = 50_000_000
"""In one record that a fit simulates."""
MAX_SIMULATED_ROWS = 2_000_000
"""In a CSV of simulated data."""
MAX_DERIVED_WORK = 10**10
"""Quantities times states squared, for the intervals of one table of a fitted chain."""
MAX_CONSTANCY_BLOCKS = 1000
MAX_SHARE_STATES = 200
"""For the fitted shares of the states over time."""
MAX_EXPLAINED_SYMBOLS = 10_000_000
MAX_GROUP_CELLS = 10_000_000
"""Groups times states squared, for a matrix of each group."""
MAX_LIKELIHOOD_PARAMETERS = 100
MAX_LIKELIHOOD_DRAWS = 10**6

# Order
MAX_ORDER = 30
MAX_DEFAULT_ORDER = 12
MAX_DEFAULT_HISTORIES = 600_000
"""Keeps the default quick on any length: it stops at order 9 for DNA and 4 for letters."""
MAX_CONTEXT_ROWS = 2_000_000
MAX_FORECAST_CELLS = 40_000_000
"""Steps times states times the moves between contexts, in a forecast of higher order."""
MAX_COMPARED_PARTS = 40
"""Records shown side by side; of more, the longest are shown."""
MAX_SURROGATES = 100_000
MAX_SURROGATE_WORK = 2 * 10**9
"""Cells drawn, or symbols shuffled and cells counted, over all surrogates: a few minutes."""

# Theory
MAX_SURFACE_CELLS = 16_000_000
"""Points on a surface times parameters squared."""
MAX_EPSILONS = 1001
MAX_TRUTH_STATES = 200
MAX_TRUTH_HISTORIES = 1024
"""Words that can occur in a truth of higher order: order 5 on four states, order 10 on two."""
MAX_WINDOW_SCORES = 12_000_000
"""Parameters times possible windows, or times pairs of pasts and the width if that is less."""

# Simulation
MAX_SIMULATED_BYTES = 600_000_000
"""Of the labels that `simulate` returns, at four bytes a character."""
MAX_STUDY_LENGTH = 100_000_000
MAX_STUDY_ESTIMATES = 4_000_000
"""Replicates times parameters."""
MAX_TAIL_LENGTH = 100_000
MAX_TAIL_SAMPLES = 5_000_000
"""Over all lengths."""
MAX_RECOVERY_CELLS = 2**16
MAX_RECOVERY_SYMBOLS = 10**8
"""Symbols simulated in one study, over all replicates."""
MAX_REGRESSION_SIZE = 1_000_000
MAX_SIMULATED_JUMPS = 100_000
"""Moves that a subject could make at the fastest rate."""

# Panels
MAX_PANEL_STATES = 30
MAX_LEVELS = 50
"""Of a categorical covariate."""
MAX_PANEL_MOVES = 150
MAX_PANEL_TERMS = 400
"""Rates and effects, before any are constrained equal."""
MAX_PANEL_PIECES = 2_000_000
"""Pieces into which a season or a trend cuts a panel's intervals."""
MAX_PANEL_CHANGES = 5_000
"""The same, for the time t of one table."""
MAX_PIECE_CELLS = 500_000_000
"""All those pieces, times the states squared, times the parameters."""
MAX_CHANGE_TIMES = 20
MAX_UNCERTAIN_CELLS = 10_000_000
"""One subject's uncertain visits in a row, times the states squared, times the parameters."""
MAX_PREVALENCE_TIMES = 200

# Covariates
MAX_COVARIATE_TERMS = 200
"""Columns of the design: levels, harmonics and the rest."""
MAX_COVARIATE_PARAMETERS = 3_000
"""Terms times the moves that were seen."""
MAX_DESIGN_CELLS = 100_000_000
"""Columns times the steps that differ in them."""
MAX_HARMONICS = 12

# Hidden states
MAX_REGIMES = 8
MAX_CLASSES = 12
MAX_HIDDEN_STARTS = 1_000
MAX_HIDDEN_PARAMETERS = 2_000
MAX_HIDDEN_SYMBOLS = 20_000_000
MAX_HIDDEN_WORK = 10**10
"""Symbols times parameters times regimes cubed: a few minutes."""
MAX_HIDDEN_CELLS = 200_000_000
"""Different steps times parameters times hidden states squared."""

# Lattices
MAX_GRID_CELLS = 25_000_000
MAX_GRID_WORK = 2**27
"""Entries of the recursion's tables in one pass over a grid, for ML or block PL."""
MAX_EXACT_SIDE = 16
"""The short side of a grid for exact ML, and the columns of a block."""
MAX_STRIP_WIDTH = 10
"""For exact efficiencies."""
MAX_STRIP_WORK = 2**31
"""Points times 4^width times the span of a block: about two minutes."""

# Exercises
MAX_EXERCISE_SEED = 10**12
"""Room for a student's number."""
MAX_SHEETS = 5000

# The dashboard
MAX_FILES = 100
MAX_UPLOAD = 200 * MB
"""For all of a visitor's files together."""
MAX_PAGE_CONTOUR_WIDTH = 6
"""Of a strip. Its contours take under a second, and five times as long for each row more."""
MAX_PAGE_BLOCK = 6
MAX_PASTED_CHARACTERS = 2_000_000
MAX_PAGE_MODEL_CHARACTERS = 2000
MAX_PAGE_MODEL_PARAMETERS = 12
MAX_PAGE_TRUTH_CHARACTERS = 4000
MAX_PAGE_TRUTH_STATES = 12
MAX_PAGE_WALK_STATES = 100
MAX_PAGE_HIDDEN_WITH_TERMS = 4
"""Classes or regimes beside terms on /explain, unless the search found more."""
MAX_PAGE_METHOD_ORDER = 100
MAX_PAGE_LAG = 10
MAX_PAGE_PIECES = 10
MAX_PAGE_DESIGN_STATES = 30
"""Of a walk on /composite, where each piece and lag costs a surface."""
MAX_PAGE_PL_ORDER = 10
"""A surface costs about as many times more."""
MAX_PAGE_WINDOW = 10
"""The sites that QL or PL spans in a hidden model, where each one doubles the work."""
MAX_PAGE_STUDY_PL_ORDER = 5
"""In the experiments, which list every window of two symbols more."""
MAX_FRAME_REQUEST = 10_000
"""Bytes in which a browser says where a held slider is."""
MAX_SMALL_SAMPLE_PARAMETERS = 132
"""The general model on 12 states."""
MAX_SMALL_SAMPLE_FORMULA = 200
"""Parameters times states, for an interest that is not a plain parameter."""
MAX_SMALL_SAMPLE_EXPERIMENT = 80
"""Parameters times states, in the experiment."""
