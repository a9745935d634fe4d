# Turns a command's --help into roff: usage lines, paragraphs, and indented "TERM   meaning" lists.

function roff(text,    pieces, count, i) {
    count = split(text, pieces, /\\/)
    text = pieces[1]
    for (i = 2; i <= count; i++)
        text = text "\\e" pieces[i]
    gsub(/-/, "\\-", text)
    gsub(/'/, "\\(aq", text)
    gsub(/`/, "\\(ga", text)
    gsub(/~/, "\\(ti", text)
    return "\\&" text
}

function bold(text) {
    return "\\fB" roff(text) "\\fR"
}

{
    match($0, /^ */)
    indent = RLENGTH
    line = substr($0, indent + 1)
}

line == "" {
    block = ""
    next
}

sub(/^usage: /, "", line) || (block == "usage" && line ~ /^jank(d|ctl) /) {
    print (block == "usage" ? ".br" : ".PP")
    print bold(line)
    block = "usage"
    next
}

block == "usage" && indent > 0 {
    print bold(line)
    next
}

indent == 0 {
    if (block != "text")
        print ".PP"
    print roff(line)
    block = "text"
    next
}

block == "list" && indent > 4 {
    print roff(line)
    next
}

{
    print ".TP"
    if (match(line, /   */))
        print bold(substr(line, 1, RSTART - 1)) "\n" roff(substr(line, RSTART + RLENGTH))
    else
        print bold(line)
    block = "list"
}
