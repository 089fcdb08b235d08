include: "workflow/Snakefile"


rule paper:
    input:
        RUN.list_targets,
    localrule: True
