#include "export/wrap.h"

#include "base/text.h"

size_t wrap_write(const char *text, struct margins margins, FILE *out)
{
	autofree char *copy = xstrdup(text);
	size_t at = margins.written, lines = 1;
	size_t owed = margins.first - at; /* spaces that a break would drop */

	for (char *rest = copy, *word; (word = strsep(&rest, BREAK));) {
		size_t length = strlen(word), gap = owed + (word != copy), columns;
		bool breaks = false;

		for (owed = 0; rest && length && word[length - 1] == ' '; owed++)
			word[--length] = '\0';
		columns = text_columns(word);
		if (margins.width && at + gap + columns > margins.width) {
			word += strspn(word, " ");
			columns = text_columns(word);
			gap = MIN(margins.others, margins.width - MIN(margins.width, columns));
			breaks = at > 0;
			lines += breaks;
			at = 0;
		}
		if (out)
			fprintf(out, "%s%*s%s", breaks ? "\n" : "", (int)gap, "", word);
		at += gap + columns;
	}
	return lines;
}

char *wrap_undo(char *text)
{
	for (char *at = text; at && (at = strchr(at, *BREAK));)
		*at = ' ';
	return text;
}
