/* Every file in this folder is compiled once for each back end, into one translation unit. So each
 * name that it defines gets the back end's prefix here, and a new one must be added. Those of the
 * kernel table are renamed only where they are called, so that its fields can share them. */
#ifndef CTOPK_KERNELS_NAMES_H
#define CTOPK_KERNELS_NAMES_H

#include "../core/table.h"

/* A kernel file that is opened by itself reads as the scalar back end's. */
#ifndef ISA_SLOTS
#include "../isa/scalar.h"
#endif

/* keys.h */
#define v_order ISA_NAME(v_order)
#define spread_order ISA_NAME(spread_order)
#define loose_keys_of ISA_NAME(loose_keys_of)
#define loose_keys ISA_NAME(loose_keys)
#define hidden_slots ISA_NAME(hidden_slots)
#define masked_keys ISA_NAME(masked_keys)
#define hidden_bits ISA_NAME(hidden_bits)
#define exact_keys ISA_NAME(exact_keys)
#define more_extreme ISA_NAME(more_extreme)
#define map_keys_as ISA_NAME(map_keys_as)
#define map_keys(...) ISA_NAME(map_keys)(__VA_ARGS__)

/* copy.h */
#define transpose_runs ISA_NAME(transpose_runs)
#define copy_vector ISA_NAME(copy_vector)
#define copy_vectors ISA_NAME(copy_vectors)
#define copy_singly ISA_NAME(copy_singly)
#define copy_runs_as ISA_NAME(copy_runs_as)
#define copy_runs(...) ISA_NAME(copy_runs)(__VA_ARGS__)
#define write_sentinel_vector ISA_NAME(write_sentinel_vector)
#define write_sentinels_as ISA_NAME(write_sentinels_as)
#define write_sentinels(...) ISA_NAME(write_sentinels)(__VA_ARGS__)

/* sample_minima.h */
#define spread_least ISA_NAME(spread_least)
#define least_of_four ISA_NAME(least_of_four)
#define fold_minima_as ISA_NAME(fold_minima_as)
#define fold_minima(...) ISA_NAME(fold_minima)(__VA_ARGS__)

/* filter.h */
#define admitted_bits ISA_NAME(admitted_bits)
#define nonzero_bits ISA_NAME(nonzero_bits)
#define list_bits ISA_NAME(list_bits)
#define v_predicate ISA_NAME(v_predicate)
#define spread_predicate ISA_NAME(spread_predicate)
#define mark_half ISA_NAME(mark_half)
#define mark_strips_as ISA_NAME(mark_strips_as)
#define mark_strips ISA_NAME(mark_strips)
#define strips_to_list ISA_NAME(strips_to_list)
#define list_strips ISA_NAME(list_strips)
#define list_at_once_as ISA_NAME(list_at_once_as)
#define list_at_once ISA_NAME(list_at_once)
#define end_of_step ISA_NAME(end_of_step)
#define filter_lane(...) ISA_NAME(filter_lane)(__VA_ARGS__)

/* argmin.h */
#define search_block ISA_NAME(search_block)
#define fold_bits ISA_NAME(fold_bits)
#define least_flipped ISA_NAME(least_flipped)
#define least_key ISA_NAME(least_key)
#define search_chunk ISA_NAME(search_chunk)
#define bet_on_sign ISA_NAME(bet_on_sign)
#define halves ISA_NAME(halves)
#define fold_halves ISA_NAME(fold_halves)
#define bet_on_halves ISA_NAME(bet_on_halves)
#define fold_distances ISA_NAME(fold_distances)
#define bet_on_window ISA_NAME(bet_on_window)
#define bet_for ISA_NAME(bet_for)
#define wins_bet ISA_NAME(wins_bet)
#define goes_by_bits ISA_NAME(goes_by_bits)
#define find_lead ISA_NAME(find_lead)
#define find_argmin_by ISA_NAME(find_argmin_by)
#define find_argmin_as ISA_NAME(find_argmin_as)
#define find_argmin(...) ISA_NAME(find_argmin)(__VA_ARGS__)

/* block_minima.h */
#define least_in_block ISA_NAME(least_in_block)
#define fold_block_minima_as ISA_NAME(fold_block_minima_as)
#define fold_block_minima(...) ISA_NAME(fold_block_minima)(__VA_ARGS__)
#define mark_passing_blocks ISA_NAME(mark_passing_blocks)
#define filter_blocks(...) ISA_NAME(filter_blocks)(__VA_ARGS__)

/* panel.h */
#define mark_panel_as ISA_NAME(mark_panel_as)
#define filter_panel(...) ISA_NAME(filter_panel)(__VA_ARGS__)

/* compress.h */
#define filter_compressing_as ISA_NAME(filter_compressing_as)
#define filter_compressing(...) ISA_NAME(filter_compressing)(__VA_ARGS__)

/* range.h */
#define find_range_as ISA_NAME(find_range_as)
#define find_range(...) ISA_NAME(find_range)(__VA_ARGS__)
#define is_monotonic ISA_NAME(is_monotonic)
#define list_breaks_as ISA_NAME(list_breaks_as)
#define list_breaks(...) ISA_NAME(list_breaks)(__VA_ARGS__)

/* introselect.h */
#define rank_two_vectors ISA_NAME(rank_two_vectors)
#define kth_of_few ISA_NAME(kth_of_few)
#define sum_of_slots ISA_NAME(sum_of_slots)
#define count_below ISA_NAME(count_below)
#define keep_side ISA_NAME(keep_side)
#define choose_pivot ISA_NAME(choose_pivot)
#define find_kth(...) ISA_NAME(find_kth)(__VA_ARGS__)
#define sample_pivot ISA_NAME(sample_pivot)
#define find_rank_as ISA_NAME(find_rank_as)
#define find_rank ISA_NAME(find_rank)
#define keep_records ISA_NAME(keep_records)
#define introselect(...) ISA_NAME(introselect)(__VA_ARGS__)

/* sieve.h */
#define copy_and_fold ISA_NAME(copy_and_fold)
#define sieve_threshold ISA_NAME(sieve_threshold)
#define sieve_bits ISA_NAME(sieve_bits)
#define sieve_lanes_as ISA_NAME(sieve_lanes_as)
#define sieve_lanes(...) ISA_NAME(sieve_lanes)(__VA_ARGS__)

/* transpose.h */
#define transpose_keys_as ISA_NAME(transpose_keys_as)
#define transpose_keys(...) ISA_NAME(transpose_keys)(__VA_ARGS__)

/* network.h */
#define exchange ISA_NAME(exchange)
#define exchange_slots ISA_NAME(exchange_slots)
#define merge_registers ISA_NAME(merge_registers)
#define merge_rows_by ISA_NAME(merge_rows_by)
#define exchange_among ISA_NAME(exchange_among)
#define sort_some_registers ISA_NAME(sort_some_registers)
#define sort_registers ISA_NAME(sort_registers)
#define sort_block ISA_NAME(sort_block)
#define sort_blocks_as ISA_NAME(sort_blocks_as)
#define sort_blocks ISA_NAME(sort_blocks)
#define merge_rows_once ISA_NAME(merge_rows_once)
#define merge_rows_as ISA_NAME(merge_rows_as)
#define merge_rows ISA_NAME(merge_rows)
#define block_rows ISA_NAME(block_rows)
#define sort_columns_as ISA_NAME(sort_columns_as)
#define sort_columns ISA_NAME(sort_columns)
#define mirror_slots ISA_NAME(mirror_slots)
#define mirror_columns ISA_NAME(mirror_columns)
#define read_columns ISA_NAME(read_columns)
#define sort_words ISA_NAME(sort_words)

/* packed.h */
#define packed_word ISA_NAME(packed_word)
#define pack_vectors ISA_NAME(pack_vectors)
#define pack_rows_as ISA_NAME(pack_rows_as)
#define merge_eight ISA_NAME(merge_eight)
#define load_eight ISA_NAME(load_eight)
#define pack_eights ISA_NAME(pack_eights)
#define pack_rows_by_k ISA_NAME(pack_rows_by_k)
#define pack_rows(...) ISA_NAME(pack_rows)(__VA_ARGS__)
#define unpack_standings(...) ISA_NAME(unpack_standings)(__VA_ARGS__)

/* confirm.h */
#define chosen_in_order ISA_NAME(chosen_in_order)
#define confirm_rows_as ISA_NAME(confirm_rows_as)
#define confirm_rows(...) ISA_NAME(confirm_rows)(__VA_ARGS__)

/* bins.h */
#define distances ISA_NAME(distances)
#define least_unsigned ISA_NAME(least_unsigned)
#define find_gap ISA_NAME(find_gap)
#define sample_distances ISA_NAME(sample_distances)
#define is_full_of_ties ISA_NAME(is_full_of_ties)
#define fit_radix(...) ISA_NAME(fit_radix)(__VA_ARGS__)
#define squeezed_out ISA_NAME(squeezed_out)
#define normalize_vector ISA_NAME(normalize_vector)
#define classify_keys_as ISA_NAME(classify_keys_as)
#define classify_keys ISA_NAME(classify_keys)
#define next_batch ISA_NAME(next_batch)
#define count_bins(...) ISA_NAME(count_bins)(__VA_ARGS__)
#define append_to_stream ISA_NAME(append_to_stream)
#define scatter_words ISA_NAME(scatter_words)
#define scatter_indices_as ISA_NAME(scatter_indices_as)
#define scatter_as ISA_NAME(scatter_as)
#define scatter_records(...) ISA_NAME(scatter_records)(__VA_ARGS__)
#define split_records ISA_NAME(split_records)

/* words.h */
#define word_keys ISA_NAME(word_keys)
#define settle_words ISA_NAME(settle_words)
#define key_of ISA_NAME(key_of)
#define insert_words ISA_NAME(insert_words)
#define sort_run ISA_NAME(sort_run)
#define undecided_slots ISA_NAME(undecided_slots)
#define list_undecided ISA_NAME(list_undecided)
#define are_in_order ISA_NAME(are_in_order)
#define settle_words_as ISA_NAME(settle_words_as)
#define fetch_records_as ISA_NAME(fetch_records_as)
#define deliver_words ISA_NAME(deliver_words)
#define select_words ISA_NAME(select_words)
#define sort_as_words ISA_NAME(sort_as_words)

/* pairs.h */
#define residues ISA_NAME(residues)
#define scatter_pairs_as ISA_NAME(scatter_pairs_as)
#define scatter_pairs(...) ISA_NAME(scatter_pairs)(__VA_ARGS__)
#define word_format ISA_NAME(word_format)
#define unpack_pairs ISA_NAME(unpack_pairs)
#define sort_bucket_words ISA_NAME(sort_bucket_words)

/* sort.h */
#define sort_few_as ISA_NAME(sort_few_as)
#define sort_few(...) ISA_NAME(sort_few)(__VA_ARGS__)
#define are_monotonic_as ISA_NAME(are_monotonic_as)
#define are_monotonic(...) ISA_NAME(are_monotonic)(__VA_ARGS__)
#define sort_monotonic_as ISA_NAME(sort_monotonic_as)
#define sort_monotonic(...) ISA_NAME(sort_monotonic)(__VA_ARGS__)
#define sort_few_alone ISA_NAME(sort_few_alone)
#define word_bins ISA_NAME(word_bins)
#define choose_sort ISA_NAME(choose_sort)
#define stable_sort(...) ISA_NAME(stable_sort)(__VA_ARGS__)
#define sort_pairs(...) ISA_NAME(sort_pairs)(__VA_ARGS__)
#define sort_on_loan ISA_NAME(sort_on_loan)
#define note_bucket_sizes ISA_NAME(note_bucket_sizes)
#define sort_or_split ISA_NAME(sort_or_split)

/* slots.h */
#define v_centre ISA_NAME(v_centre)
#define spread_centre ISA_NAME(spread_centre)
#define centred_keys ISA_NAME(centred_keys)
#define elements_of ISA_NAME(elements_of)
#define centre_rows_as ISA_NAME(centre_rows_as)
#define centre_rows ISA_NAME(centre_rows)
#define transposes_lanes ISA_NAME(transposes_lanes)
#define point_at_lanes ISA_NAME(point_at_lanes)
#define transpose_rows ISA_NAME(transpose_rows)
#define load_gang_as ISA_NAME(load_gang_as)
#define load_gang ISA_NAME(load_gang)

/* direct.h */
#define podium ISA_NAME(podium)
#define enter_key ISA_NAME(enter_key)
#define enter_transposed ISA_NAME(enter_transposed)
#define enter_rows ISA_NAME(enter_rows)
#define fetch_elements_as ISA_NAME(fetch_elements_as)
#define fetch_elements ISA_NAME(fetch_elements)
#define restore_elements ISA_NAME(restore_elements)
#define interleave_places ISA_NAME(interleave_places)
#define store_ranking ISA_NAME(store_ranking)
#define store_places ISA_NAME(store_places)
#define select_as ISA_NAME(select_as)
#define select_directly(...) ISA_NAME(select_directly)(__VA_ARGS__)

/* columns.h */
#define filling_shifts ISA_NAME(filling_shifts)
#define make_words_as ISA_NAME(make_words_as)
#define halve_keys ISA_NAME(halve_keys)
#define make_words ISA_NAME(make_words)
#define keep_least_rows_as ISA_NAME(keep_least_rows_as)
#define keep_least_rows ISA_NAME(keep_least_rows)
#define clamp_rows ISA_NAME(clamp_rows)
#define pad_rows ISA_NAME(pad_rows)
#define rows_are_monotonic ISA_NAME(rows_are_monotonic)
#define mirror_rows ISA_NAME(mirror_rows)
#define front_least_rows ISA_NAME(front_least_rows)
#define settling ISA_NAME(settling)
#define whole_key ISA_NAME(whole_key)
#define comes_first ISA_NAME(comes_first)
#define raise_word ISA_NAME(raise_word)
#define bubble_rows ISA_NAME(bubble_rows)
#define settle_by_rows ISA_NAME(settle_by_rows)
#define settle_neighbours ISA_NAME(settle_neighbours)
#define settle_cut ISA_NAME(settle_cut)
#define sort_column_as ISA_NAME(sort_column_as)
#define sort_column ISA_NAME(sort_column)
#define order_columns_as ISA_NAME(order_columns_as)
#define order_columns ISA_NAME(order_columns)
#define rank_columns ISA_NAME(rank_columns)
#define store_indices ISA_NAME(store_indices)
#define write_rows ISA_NAME(write_rows)
#define rank_lanes(...) ISA_NAME(rank_lanes)(__VA_ARGS__)

/* gang_minima.h */
#define extreme_of_each ISA_NAME(extreme_of_each)
#define fold_step ISA_NAME(fold_step)
#define fold_blocks ISA_NAME(fold_blocks)
#define rest_of_gang ISA_NAME(rest_of_gang)
#define fold_keys_as ISA_NAME(fold_keys_as)
#define fold_keys ISA_NAME(fold_keys)
#define fold_by_sign_as ISA_NAME(fold_by_sign_as)
#define fold_by_sign ISA_NAME(fold_by_sign)

/* tournament.h */
#define winners ISA_NAME(winners)
#define rank_minima_as ISA_NAME(rank_minima_as)
#define thresholds_through ISA_NAME(thresholds_through)
#define mark_blocks ISA_NAME(mark_blocks)
#define choose_blocks_as ISA_NAME(choose_blocks_as)
#define choose_blocks ISA_NAME(choose_blocks)
#define rank_minima ISA_NAME(rank_minima)
#define win_by_sign ISA_NAME(win_by_sign)
#define first_round_as ISA_NAME(first_round_as)
#define append_passing ISA_NAME(append_passing)
#define tighten_threshold ISA_NAME(tighten_threshold)
#define load_finalists_as ISA_NAME(load_finalists_as)
#define load_finalists ISA_NAME(load_finalists)
#define first_equal ISA_NAME(first_equal)
#define search_winners_as ISA_NAME(search_winners_as)
#define search_winners ISA_NAME(search_winners)
#define write_finalists ISA_NAME(write_finalists)
#define hold_tournament(...) ISA_NAME(hold_tournament)(__VA_ARGS__)

/* leaders.h */
#define fold_rows ISA_NAME(fold_rows)
#define fold_leaders_as ISA_NAME(fold_leaders_as)
#define fold_leaders(...) ISA_NAME(fold_leaders)(__VA_ARGS__)
#define rank_leaders(...) ISA_NAME(rank_leaders)(__VA_ARGS__)

/* marks.h */
#define mark_lane(...) ISA_NAME(mark_lane)(__VA_ARGS__)
#define count_marks(...) ISA_NAME(count_marks)(__VA_ARGS__)
#define mark_nonzero(...) ISA_NAME(mark_nonzero)(__VA_ARGS__)

/* weigh.h */
#define fixed_logits ISA_NAME(fixed_logits)
#define depths_of ISA_NAME(depths_of)
#define falling_powers ISA_NAME(falling_powers)
#define add_weights ISA_NAME(add_weights)
#define sum_weights_as ISA_NAME(sum_weights_as)
#define sum_weights(...) ISA_NAME(sum_weights)(__VA_ARGS__)
#define least_of_keys(...) ISA_NAME(least_of_keys)(__VA_ARGS__)
#define load_logits_as ISA_NAME(load_logits_as)
#define load_logits(...) ISA_NAME(load_logits)(__VA_ARGS__)
#define list_between_as ISA_NAME(list_between_as)
#define list_between(...) ISA_NAME(list_between)(__VA_ARGS__)
#define copy_side(...) ISA_NAME(copy_side)(__VA_ARGS__)

/* loading.h */
#define asked_keys ISA_NAME(asked_keys)
#define hide_keys ISA_NAME(hide_keys)
#define sum_of_counts ISA_NAME(sum_of_counts)
#define count_shown ISA_NAME(count_shown)
#define upper_halves ISA_NAME(upper_halves)
#define range_of_slots ISA_NAME(range_of_slots)
#define load_keys_as ISA_NAME(load_keys_as)
#define load_keys(...) ISA_NAME(load_keys)(__VA_ARGS__)
#define shorten_keys ISA_NAME(shorten_keys)
#define count_lower(...) ISA_NAME(count_lower)(__VA_ARGS__)
#define swap_bytes_as ISA_NAME(swap_bytes_as)
#define swap_bytes(...) ISA_NAME(swap_bytes)(__VA_ARGS__)

/* fences.h */
#define last_step_of ISA_NAME(last_step_of)
#define fence_pass ISA_NAME(fence_pass)
#define load_step ISA_NAME(load_step)
#define keep_slots ISA_NAME(keep_slots)
#define pass_top ISA_NAME(pass_top)
#define keep_folded ISA_NAME(keep_folded)
#define pass_bracket ISA_NAME(pass_bracket)
#define pass_any_fences ISA_NAME(pass_any_fences)
#define pass_stretch ISA_NAME(pass_stretch)
#define filter_by_fences_as ISA_NAME(filter_by_fences_as)
#define filter_by_fences(...) ISA_NAME(filter_by_fences)(__VA_ARGS__)
#define find_tie_as ISA_NAME(find_tie_as)
#define find_tie(...) ISA_NAME(find_tie)(__VA_ARGS__)

/* picks.h */
#define find_previous ISA_NAME(find_previous)
#define find_picks(...) ISA_NAME(find_picks)(__VA_ARGS__)
#define find_picks_as ISA_NAME(find_picks_as)

/* stack.h */
#define sort_other_columns ISA_NAME(sort_other_columns)
#define stacked_row ISA_NAME(stacked_row)
#define sort_slots ISA_NAME(sort_slots)
#define count_slots ISA_NAME(count_slots)
#define store_numbers ISA_NAME(store_numbers)
#define index_of_kth ISA_NAME(index_of_kth)
#define listed_ranks ISA_NAME(listed_ranks)
#define pick_singly ISA_NAME(pick_singly)
#define rank_stack_as ISA_NAME(rank_stack_as)
#define rank_stack(...) ISA_NAME(rank_stack)(__VA_ARGS__)

/* bisection.h */
#define loaded_lane ISA_NAME(loaded_lane)
#define hunt ISA_NAME(hunt)
#define find_inner_range ISA_NAME(find_inner_range)
#define pad_block ISA_NAME(pad_block)
#define load_lane ISA_NAME(load_lane)
#define begin_hunt ISA_NAME(begin_hunt)
#define make_digits ISA_NAME(make_digits)
#define four_hunts ISA_NAME(four_hunts)
#define take_round ISA_NAME(take_round)
#define take_level ISA_NAME(take_level)
#define nearest_keys_as ISA_NAME(nearest_keys_as)
#define nearest_keys ISA_NAME(nearest_keys)
#define end_hunt ISA_NAME(end_hunt)
#define bisect_lanes_as ISA_NAME(bisect_lanes_as)
#define bisect_lanes(...) ISA_NAME(bisect_lanes)(__VA_ARGS__)

/* histogram.h */
#define bin_keys ISA_NAME(bin_keys)
#define find_bins ISA_NAME(find_bins)
#define count_keys(...) ISA_NAME(count_keys)(__VA_ARGS__)
#define keep_key ISA_NAME(keep_key)
#define keep_wanted_as ISA_NAME(keep_wanted_as)
#define keep_wanted(...) ISA_NAME(keep_wanted)(__VA_ARGS__)

/* slide.h */
#define keep_competitors_as ISA_NAME(keep_competitors_as)
#define keep_competitors(...) ISA_NAME(keep_competitors)(__VA_ARGS__)
#define flip_member ISA_NAME(flip_member)
#define open_window ISA_NAME(open_window)
#define slide_window_as ISA_NAME(slide_window_as)
#define slide_window(...) ISA_NAME(slide_window)(__VA_ARGS__)

#endif
