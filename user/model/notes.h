/* What a user should know about a result. Each note is a sentence, with a code for programs. */
#pragma once

#include "base/alloc.h"

/* The order matters: see the two functions below. A file holds only the sentences. */
enum note_code {
	/* These leave the figures as good as they are. */
	NOTE_FROM_FILE, /* the file's own flags say what it meant */
	NOTE_CAVEAT, /* about the JDK, the processor or the clock */
	NOTE_COMPARISON,
	NOTE_TRIGGER,
	NOTE_READ_IN_COLLECTION,
	NOTE_PROGRESS, /* how far an incomplete scan got, or what held it up */
	NOTE_NO_AGES,
	NOTE_NO_LOADERS,
	NOTE_NO_RANGES,
	NOTE_NO_VALUES,
	NOTE_ARRAYS_UNREAD,
	NOTE_THREADS_UNSEEN,
	NOTE_FILLERS_LEFT_OUT,
	NOTE_SEVERAL_HISTOGRAMS,
	NOTE_PATHS_MERGED,
	NOTE_WIDE_INTERVALS,

	/* These cast doubt on the figures. */
	NOTE_MARKING_ENDED,
	NOTE_TLAB_UNKNOWN,
	NOTE_COLLECTOR_AT_WORK,
	NOTE_COLLECTOR_DOUBT, /* in the words of its back end */
	NOTE_COUNTED_TWICE,
	NOTE_NOT_MENDED,
	NOTE_YOUNG_LEFT_OUT,
	NOTE_NO_VM_HANDLES,
	NOTE_FIELDS_UNREADABLE,
	NOTE_BROKEN_REFERENCES,
	NOTE_UNSAMPLED,
	NOTE_SAMPLES_LOST,
	NOTE_UNFAIR_SAMPLES,
	NOTE_OBJECTS_LOST,
	NOTE_SIZES_ASSUMED,
	NOTE_NO_VIRTUAL_FRAMES,

	/* These say why a part of the heap is missing. */
	NOTE_TIMED_OUT,
	NOTE_OUT_OF_MEMORY,
	NOTE_UNPARSED,
	NOTE_YOUNG_HOLD_MOST,
	NOTE_OVERSIZED_OBJECTS,
	NOTE_ROWS_MISSING,
	NOTE_NO_GRAPH,
	NOTE_NO_COLLECTION,
	NOTE_DUMP_CUT,
	NOTE_CORE_CUT,
};

static inline bool note_casts_doubt(enum note_code code)
{
	return code >= NOTE_MARKING_ENDED && code < NOTE_TIMED_OUT;
}

static inline bool note_tells_of_gap(enum note_code code)
{
	return code >= NOTE_TIMED_OUT;
}

struct note {
	enum note_code code;
	char *text;
};

typedef VEC(struct note) note_list;

static inline void notes_free(note_list *notes)
{
	vec_for_each(note, notes)
		free(note->text);
	vec_free(notes);
}
